site_name: bandittest
site_description: Statistical inference on adaptive and privacy-protected trials
use_directory_urls: false
exclude_docs: scripts/
extra_css: [style.css]
hooks: [docs/scripts/hooks.py]

theme:
  name: material
  font: false
  features: [navigation.footer, navigation.prune, search.highlight]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            # Keywords that come through **options are described one by one.
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            extensions: ["docs/scripts/hooks.py:SharedOptions"]
            filters: ["!^_", "!^of$"]
            heading_level: 1
            inherited_members: true
            show_bases: false
            show_overloads: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Home: index.md
  - getting-started.md
  - choosing-a-method.md
  - coming-from.md
  - Tutorials:
      - tutorials/ab-test.md
      - tutorials/daily-bandit.md
      - tutorials/interim-looks.md
      - tutorials/private-telemetry.md
  - Analysing a log:
      - formulas-and-files.md
      - outcomes.md
      - measures.md
      - looks.md
      - checks.md
      - large-logs.md
  - Running a trial:
      - planning.md
      - live-trials.md
      - rules.md
      - best-arm.md
  - Privacy:
      - privacy.md
      - surveys.md
      - trust.md
  - Methods:
      - methods/randomized.md
      - methods/regression.md
      - methods/anytime.md
      - methods/batched.md
      - methods/weighted.md
      - methods/rerandomization.md
      - methods/betting.md
      - methods/strategic.md
      - methods/skewness.md
      - looks-mathematics.md
      - distribution.md
  - Evidence:
      - measurements.md
      - paper.md
      - data.md
  - api.md
  # docs/scripts/hooks.py adds the reference, with a page for each public name.
