site_name: anymargin
strict: true
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            # Parameters may share an entry, as in "center, normalize", and have no type of their own.
            docstring_options: {warn_missing_types: false}
            extensions: [docs/finished_docstrings.py]
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
exclude_docs: |
  *.py
  __pycache__
nav:
  - index.md
  - Guide:
      - choosing.md
      - kernels.md
      - tables.md
      - hierarchies.md
      - outputs.md
      - proteins.md
      - distances.md
      - tuning.md
      - metrics.md
      - report.md
      - scale.md
      - program.md
  - Files and commands:
      - command-line.md
      - file-formats.md
      - model-file.md
  - Benchmarks:
      - benchmarks/accuracy.md
      - benchmarks/speed.md
      - benchmarks/published.md
      - benchmarks/proteins.md
      - benchmarks/program.md
      - benchmarks/scale.md
      - benchmarks/files.md
      - data.md
  - Reference:
      - mathematics.md
      - architecture.md
      - api.md
