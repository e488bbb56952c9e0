"""Turns fitted weights into the ONNX graph that is served."""
