site_name: ensdist
site_description: Compare classifiers and regressors on tabular data
# Pages link to files, so that site/index.html also works without a server.
use_directory_urls: false
exclude_docs: |
  scripts/
  mkdocs_hooks.py
  __pycache__/
hooks: [docs/mkdocs_hooks.py]
watch: [ensdist]

extra_css: [site.css]
theme:
  name: material
  font: false  # The theme would otherwise fetch its fonts from another host.
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs]

# `make docs` builds with --strict, which makes each of these an error.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - attr_list
  - mkdocs-click
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # These are the anchors that GitHub makes, so a link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            # TreeEstimator describes parameters that only its subclasses take.
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            extensions: [docs/mkdocs_hooks.py]
            filters: public
            members_order: alphabetical
            merge_init_into_class: true
            separate_signature: true
            show_root_toc_entry: false
            show_source: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to:
      - Bring your data:
          - data.md
          - regression-data.md
          - splits.md
      - Bring your methods:
          - own-methods.md
          - league.md
          - other-programs.md
          - regression.md
          - tuning.md
      - Run a study:
          - running.md
          - clusters.md
      - Use the results:
          - report.md
          - figures.md
          - explorer.md
          - score-tables.md
          - decisions.md
          - final-model.md
          - recipes.md
  - Explanation:
      - statistics.md
      - leaderboard.md
      - reproduction.md
      - published-errors.md
  - Reference:
      - glossary.md
      - reference/commands.md
      - study-file.md
      - baselines.md
      - methods.md
      - metrics.md
      - catalog.md
      - cube.md
      - Python:
          - python.md
          - reference/ensdist.md
          - reference/stats.md
          - reference/decision.md
          - reference/plots.md
          - reference/estimators.md
  - Project:
      - architecture.md
      - performance.md
      - Changelog: CHANGELOG.md
