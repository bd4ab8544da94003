site_name: ChondroidGrading
strict: true
theme:
  name: mkdocs
  highlightjs: false  # it would be fetched from the internet by every reader
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
use_directory_urls: false
not_in_nav: performance.md
nav:
  - Start: index.md
  - Clinician's guide:
      - install.md
      - first-case.md
      - follow-up.md
      - reading-the-report.md
  - How-to:
      - Researchers:
          - python.md
          - cohorts.md
          - grading.md
          - batch.md
          - training.md
          - adapting.md
          - outlines.md
          - papers.md
      - Lecturers:
          - teaching.md
          - phantoms.md
      - Administrators:
          - administration.md
          - pacs.md
          - policy.md
  - Reference:
      - commands.md
      - api.md
      - slicer.md
      - inputs.md
      - formats.md
      - report.md
      - recommendation.md
      - cortex.md
      - studies.md
      - recipes.md
      - model-files.md
      - methods.md
      - architecture.md
  - Validation: validation.md
