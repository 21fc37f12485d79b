#!/bin/bash
# Loads reports in headless Chromium: each has its figures, titled axes and no overlapping labels,
# and names that look like markup stay text.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

dom() {
  chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
    --user-data-dir="$work/profile" --window-size=1100,800 --dump-dom "file://$1" 2>/dev/null
}

# audit PAGE FIGURE...: the copy has no content security policy, so escaping alone must hold.
audit() {
  local page=$work/$1.html result=$work/$1.txt
  shift
  {
    grep -v Content-Security-Policy "$page"
    echo "<script>$(cat tests/browser/audit.js)</script>"
  } >"$work/audit.html"
  dom "$work/audit.html" >"$result"
  grep -qx audited "$result" || { echo "$page: the audit did not finish"; exit 1; }
  if grep '^FAULT' "$result"; then exit 1; fi
  for figure; do
    grep -qxF "FIGURE $figure" "$result" || { echo "$page lacks the figure $figure"; exit 1; }
  done
  echo "$(basename "$page"): $(grep -c '^FIGURE' "$result") figures, $(wc -c <"$page") bytes"
}

hostile='<img src=x onerror="document.write(1)"><script>&amp;'\'' WWWWWWWWWWWWWWWWWWWWWWWWWWWW'
mkdir -p "$work/music/$hostile" "$work/music/plain"
i=0
for file in "$DATA"/pop909/0[01]?.mid; do
  i=$((i + 1))
  if ((i % 3 == 0)); then label=$hostile; else label=plain; fi
  cp "$file" "$work/music/$label/$hostile $i.mid"
done

./neuma features composer "$work/music" -o "$work/features.csv" >/dev/null
./neuma train table "$work/features.csv" --balance smote -o "$work/model" --folds 2 \
  --search epochs=20,40 --report "$work/train.html" >/dev/null
audit train "Confusion matrix" "Classification report" Loss Accuracy "Before and after SMOTE" \
  "Spread of the features" "Score of each fold" "Of the training" Search
dom "$work/train.html" >"$work/train.dom"
grep -qF '<td>&lt;img src=x onerror="document.write(1)"&gt;&lt;script&gt;&amp;amp;' "$work/train.dom"

./neuma analyze "$work/music" --report "$work/hostile.html"
audit hostile "Files by folder" "Most notes"

# One of these files cannot be read, which gives the status 1.
./neuma analyze "$DATA/songs" --labels "$DATA/songs/genres.tsv" --report "$work/songs.html" ||
  (($? == 1))
audit songs "Files by genre" Notes Length Tracks Tempo "Tempo changes" Keys "Mean velocity" \
  "Instruments against velocity" "Pitch classes" "Pitch classes, as a radar" \
  "Notes outside the scale" "Most tempo changes" rpat "Along the discriminant"
(($(wc -c <"$work/songs.html") < 5000000))

./neuma inspect "$work/music/plain/$hostile 1.mid" "$DATA/ishkur/house/stupidhouse_071.ogg" \
  --report "$work/inspect.html" >/dev/null
audit inspect "Piano roll" "Beat graph" Onsets "Pitch classes" "Mel spectrogram" "Beat matrix" \
  Beats "The model's outputs over time"

for clip in "$DATA"/ishkur/jungle/*0.ogg; do cp "$clip" "$work/music/plain"; done
ffmpeg -v error -i "$DATA/ishkur/house/stupidhouse_071.ogg" -metadata artist="$hostile" \
  -metadata title="$hostile" -metadata genre="$hostile" "$work/music/$hostile/$hostile.flac"
./neuma analyze "$work/music" --report "$work/mixed.html"
audit mixed "Artists, by the tags" "Loudness against tempo" "The recordings" "Most notes"

./neuma harmonize "$SHARED/cases/harmony/birthday.mid" -o "$work/hymn.mid" --report "$work/hymn.html"
audit hymn Before After "Piano roll"
