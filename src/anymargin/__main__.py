"""`python -m anymargin`."""

from anymargin.cli import main

if __name__ == "__main__":
    main()
