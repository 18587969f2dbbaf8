"""Mean embeddings of proteins by a language model of the ESM family."""

import functools
import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from anymargin._runtime.extras import import_extra
from anymargin._runtime.memory import spans
from anymargin._runtime.progress import progress_bar
from anymargin._runtime.types import Array
from anymargin.kernels.sequences.cache import Shelf, digest

DEFAULT_MODEL = "facebook/esm2_t6_8M_UR50D"
#: ESM-2 was trained on 1,024 tokens, two of which mark the ends.
WINDOW = 1022
_BATCH_TOKENS = {"cpu": 1536, "gpu": 32768}
_SAVE_EVERY = 256


def embed(sequences: Sequence[str], model: str, device: str, precision: str) -> Array:
    """The mean over residues of the last layer, one float32 row for each protein."""
    shelf = Shelf(f"embedding 1 {_identity(model)} {precision}")
    keys = [digest(sequence) for sequence in sequences]
    known = shelf.get(keys)
    missing = sorted({s for s, key in zip(sequences, keys, strict=True) if key not in known})
    missing.sort(key=len, reverse=True)
    if missing:
        encoder = load_encoder(model, device, precision)
        done, total = 0, sum(map(len, missing))
        with progress_bar("Embedding") as report:
            for span in spans(len(missing), _SAVE_EVERY):
                rows = zip(missing[span], encoder.means(missing[span]), strict=True)
                fresh = {digest(sequence): row.tobytes() for sequence, row in rows}
                shelf.put(fresh)
                known.update(fresh)
                done += sum(map(len, missing[span]))
                report(done / total, f"{span.stop} of {len(missing)} proteins")
    return np.array([np.frombuffer(known[key], np.float32) for key in keys])


def windows(sequence: str) -> list[str]:
    """The fewest pieces of nearly equal length that the model can read."""
    cuts = np.linspace(0, len(sequence), -(-len(sequence) // WINDOW) + 1).astype(int)
    return [sequence[start:stop] for start, stop in itertools.pairwise(cuts)]


def _identity(model: str) -> str:
    """The model's name or, as a folder's contents can change, a digest of its listing."""
    if not os.path.isdir(model):
        return model
    files = sorted(path for path in Path(model).resolve().iterdir() if path.is_file())
    return digest(repr([(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files])).hex()


class _Encoder:
    """A loaded model on its device."""

    def __init__(self, model: str, device: str, precision: str) -> None:
        torch, transformers = (
            import_extra(module, "plm", "The protein language model")
            for module in ("torch", "transformers")
        )
        self.device = torch.device(best_device() if device == "auto" else device)
        self.tokenizer, network = _load(transformers, model)
        self.network = network.to(self.device).eval()
        self.halved = precision == "auto" and _has_bfloat16(self.device)

    def means(self, sequences: list[str]) -> Array:
        pieces = [(row, piece) for row, s in enumerate(sequences) for piece in windows(s)]
        pieces.sort(key=lambda item: len(item[1]), reverse=True)
        budget = _BATCH_TOKENS["cpu" if self.device.type == "cpu" else "gpu"]
        totals = np.zeros((len(sequences), self.network.config.hidden_size))
        start = 0
        while start < len(pieces):
            batch = pieces[start : start + max(1, budget // (len(pieces[start][1]) + 2))]
            if self.device.type == "cpu":  # A padding mask costs more there than a batch saves.
                batch = [item for item in batch if len(item[1]) == len(batch[0][1])]
            np.add.at(totals, [row for row, _ in batch], self._sums([piece for _, piece in batch]))
            start += len(batch)
        return (totals / np.array([[len(s)] for s in sequences])).astype(np.float32)

    def _sums(self, pieces: list[str]) -> Array:
        import torch

        tokens = self.tokenizer
        ids = torch.full((len(pieces), len(pieces[0]) + 2), tokens.pad_token_id)
        # Letter by letter: the tokenizer would fold a run of unknown letters into one token.
        vocabulary = tokens.get_vocab()
        for row, piece in enumerate(pieces):
            inner = [vocabulary.get(letter, tokens.unk_token_id) for letter in piece]
            marked = [tokens.cls_token_id, *inner, tokens.eos_token_id]
            ids[row, : len(marked)] = torch.tensor(marked)
        ids = ids.to(self.device)
        mask = None if len(pieces[-1]) == len(pieces[0]) else ids != tokens.pad_token_id
        halving = torch.autocast(self.device.type, torch.bfloat16, enabled=self.halved)
        with torch.inference_mode(), halving:
            states = self.network(ids, attention_mask=mask).last_hidden_state
        sums = [states[row, 1 : len(piece) + 1].float().sum(0) for row, piece in enumerate(pieces)]
        return torch.stack(sums).cpu().numpy()


load_encoder = functools.lru_cache(maxsize=1)(_Encoder)


def _load(transformers: Any, model: str) -> tuple[Any, Any]:
    # The checkpoint's unused prediction head would be reported at length.
    logging = transformers.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        # Fixed classes and safetensors: a name read from a model file cannot bring code with it.
        network, report = transformers.EsmModel.from_pretrained(
            model, add_pooling_layer=False, use_safetensors=True, output_loading_info=True
        )
        if any(key.startswith("encoder.layer") for key in report["missing_keys"]):
            raise ValueError("its weights are not those of an ESM model")
        return transformers.EsmTokenizer.from_pretrained(model), network
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ValueError(
            f"The protein language model {model!r} could not be loaded: "
            f"{str(error).splitlines()[0]} Give the name of an ESM-2 model on Hugging Face, or a "
            "folder made by `hf download facebook/esm2_t6_8M_UR50D --local-dir FOLDER`."
        ) from error
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def best_device() -> str:
    """A GPU if there is one."""
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _has_bfloat16(device: Any) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulation is slower than float32."""
    import torch

    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    try:
        return device.type == "cpu" and "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    except OSError:
        return False
