# Checked with actionlint. It has not run on GitHub yet.
name: Test and build
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test-and-build:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest, ubuntu-22.04]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Find the browser
        run: |
          case "$RUNNER_OS" in
            Windows) browser='C:\Program Files\Google\Chrome\Application\chrome.exe' ;;
            macOS) browser='/Applications/Google Chrome.app/Contents/MacOS/Google Chrome' ;;
            *) browser=$(command -v google-chrome) ;;
          esac
          echo "CHROMIUM=$browser" >>"$GITHUB_ENV"
      - name: Test
        run: python packaging/bootstrap.py test
      - name: Build
        run: |
          python -m pip install -c packaging/constraints.txt ".[freeze]"
          pyinstaller --noconfirm packaging/dsh-companion.spec
          QT_QPA_PLATFORM=offscreen python packaging/check_frozen.py dist/dsh-companion
          tar -czf "dsh-companion-$RUNNER_OS.tar.gz" -C dist .
      - uses: actions/upload-artifact@v4
        with:
          name: dsh-companion-${{ runner.os }}
          path: dsh-companion-*.tar.gz
