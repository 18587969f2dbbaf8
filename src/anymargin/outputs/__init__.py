"""How outputs become vectors, and how predicted vectors become outputs again."""
