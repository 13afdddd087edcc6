export LOADLINE_GOLANGCI_LINT=$TOOLS/lint/bin/golangci-lint
if [ ! -x "$LOADLINE_GOLANGCI_LINT" ]; then
	micromamba create -y -q -p "$TOOLS/lint" -c conda-forge golangci-lint=2.12.2
fi
