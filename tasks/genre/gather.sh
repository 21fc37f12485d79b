#!/bin/sh
# Run among the data sets, it fills the empty folder music/ that the shipped model learns from: links
# to the clips of genres, emotify and ishkur and to noises of esc10, speech joined from digits, and
# clips.tsv, which lists them. The folder is flat, so that only the table's artists group the clips.
#
# In that table `genre` calls all of ishkur electronic, as the other sets would. `label` keeps its
# five kinds, and calls "other" the noises, the speech and the three genres that have too few clips.
set -eu

folds=$(dirname "$0")/../../folds
exec >music/clips.tsv
printf 'file\tgenre\tlabel\tartist\torigin\tfold\n'
awk -F '\t' -v OFS='\t' '
  FNR == 1 { next }
  set == "esc10" && ($2 > 2 || $1 !~ /^(baby|chainsaw|fire|helicopter|rain|sea)/) { next }
  {
    link = set "/" $1; gsub("/", "-", link)
    print "../" set "/" $1, "music/" link | "xargs -n 2 ln -s"
  }
  set == "genres" { print link, $3, $3 ~ /^(folk|funk-soul|latin)$/ ? "other" : $3, $4, $2, $5; next }
  set == "esc10" { n = split($1, part, "-"); print link, "", "other", part[n - 1], set, 0; next }
  {
    style = $1; sub("/.*", "", style)
    print link, set == "ishkur" ? "electronic" : style, style, $2, set, $3
  }' set=genres genres/files.tsv set=emotify "$folds/emotify.tsv" set=ishkur "$folds/ishkur.tsv" \
  set=esc10 "$folds/esc10.tsv"

fold=0
for speaker in george jackson lucas nicolas theo yweweler; do
  for take in 0 1 2 3 4; do
    file=speech-${speaker}_$take.wav
    printf "file '../%s'\n" digits/*/*_"${speaker}_$take".wav digits/*/*_"${speaker}_1$take".wav \
      >music/parts.txt
    ffmpeg -v error -nostdin -f concat -safe 0 -i music/parts.txt -c copy "music/$file"
    printf '%s\t\tother\t%s\tdigits\t%s\n' "$file" "$speaker" $((fold % 5))
  done
  fold=$((fold + 1))
done
rm music/parts.txt
