# SPDX-License-Identifier: MIT
# For .github/workflows, in a project like recipes/ctest.
name: Search for races
on: [push, pull_request]
permissions:
  contents: read
  packages: read

jobs:
  races:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      # Where you have pushed the image of recipes/Containerfile.
      image: ghcr.io/OWNER/detpmu-ci
      credentials:
        username: ${{ github.actor }}
        password: ${{ secrets.GITHUB_TOKEN }}
    env:
      EXPLORE_OPTIONS: --time 5m
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: cmake -S . -B build && cmake --build build
      - run: cd build && ctest -L explore --no-tests=error --output-on-failure
      # Never the whole folder: a finding's .inputs file has the job's environment.
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: detpmu-results
          path: |
            **/detpmu-results/**/*.xml
            **/detpmu-results/**/*.schedule
