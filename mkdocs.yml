site_name: gpsmith
site_dir: build/site
use_directory_urls: false  # so that the pages also work from a folder
strict: true
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}
exclude_docs: "*.py"
hooks: [docs/hooks.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warnings: false}
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - Tutorials:
      - tutorials/forecast.md
      - tutorials/orders.md
      - tutorials/table.md
      - tutorials/experiment.md
      - tutorials/dose.md
      - tutorials/emulator.md
      - coming-from.md
  - Guides:
      - forecasting.md
      - many-series.md
      - search.md
      - tables.md
      - steering.md
      - likelihoods.md
      - optimisation.md
      - reports.md
      - files.md
      - clusters.md
  - Reference:
      - reference.md
      - commands.md
      - glossary.md
      - formats.md
      - limits.md
      - changelog.md
  - Methods and evidence:
      - benchmarks.md
      - findings-benchmark.md
      - dtergens.md
      - paper.md
      - optimisation-method.md
      - architecture.md
