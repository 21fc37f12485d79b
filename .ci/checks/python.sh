#!/bin/bash
# Builds the wheel, and installs it in a new environment outside the checkout. There the README's
# example runs with NumPy alone, and then the tests and the notebooks with CI's other packages.
set -euo pipefail
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

"$PYTHON" -m mypy --strict python/neuma python/hatch_build.py
"$PYTHON" -m pip wheel --quiet --no-deps --wheel-dir "$work" .
cd "$work"
"$PYTHON" -m venv --without-pip venv
"$PYTHON" -m pip --python venv/bin/python install --quiet --no-compile \
  --constraint "$root/.ci/requirements.txt" ./neuma-*.whl
export PATH=$work/venv/bin:$PATH

ln -s "$DATA/ishkur" music
clips=(music/house/*.ogg)
ln -s "${clips[0]}" clip.ogg
ln -s "$DATA/tunes/essen_000.mid" tune.mid
sed -n '/^```python/,/^```$/{/^```/!p}' "$root/README.md" | python -
neuma train genre-mlp music --classes house,jungle -o command.safetensors >/dev/null
cmp command.safetensors my.safetensors

packages='import sysconfig; print(sysconfig.get_path("purelib"))'
"$PYTHON" -c "$packages" >"$(python -c "$packages")/ci.pth"
python -m pytest --quiet -p no:cacheprovider --durations 5 "$root/tests/python"
