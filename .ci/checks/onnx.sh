#!/bin/sh
# Every built-in layer, exported to ONNX, gives our outputs in ONNX Runtime.
exec "$PYTHON" tests/oracles/onnx_runtime.py
