"""Why a model could not be saved or loaded."""


class ModelFileError(ValueError):
    """A file is not a whole model file that this version can read."""

    @classmethod
    def damaged(cls, evidence: str) -> "ModelFileError":
        return cls(
            f"the model file is damaged or was altered: {evidence}. "
            "Copy it again from its source, or fit the model again."
        )

    @classmethod
    def newer(cls, evidence: str) -> "ModelFileError":
        return cls(
            f"the model file comes from a newer version of anymargin: {evidence}. "
            "Upgrade anymargin to load it."
        )


class UnstorableError(TypeError, ValueError):
    """A model holds something that a model file cannot."""
