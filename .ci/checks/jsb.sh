#!/bin/sh
# Each network's test loss on JSB Chorales is within 0.2 of the published one.
set -e
examples/jsb "$DATA/jsb" | awk '{ print }
  /^(lstm|gru|tcn) / && $4 - $5 <= 0.2 && $5 - $4 <= 0.2 { ++near }
  END { exit near != 3 }'
