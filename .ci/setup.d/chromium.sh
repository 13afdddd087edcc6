# shellcheck shell=bash
# Chromium, in which the HTML reports are tested.
if ! command -v chromium >/dev/null; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-liberation
fi
LOADLINE_CHROMIUM=$(command -v chromium)
export LOADLINE_CHROMIUM
