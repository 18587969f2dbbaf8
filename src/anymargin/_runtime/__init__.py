"""What every layer stands on: compiled loops, threads, memory, tiles and progress."""
