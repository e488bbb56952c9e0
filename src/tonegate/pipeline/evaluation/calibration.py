"""From raw logits to probabilities, fitted on validation rows."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax

from tonegate.evaluation.metrics import Array
from tonegate.runtime.bundle import Kind

# Pulls towards no change, which matters only for a label with a handful of rows.
_SCALE_PRIOR = 2.0
_BIAS_PRIOR = 0.1


def calibrate(logits: Array, truth: Array, kind: Kind) -> tuple[list[float], list[float]]:
    """Scales and biases: Platt's for each label, or one temperature for all classes.

    Both arrays are (rows, labels), and NaN in either leaves that cell out.
    """
    labels, known = logits.shape[1], ~np.isnan(logits + truth)
    logits, truth = np.nan_to_num(logits).astype(float), np.nan_to_num(truth)

    def loss(parameters: NDArray[np.float64]) -> float:
        biases, log_scales = parameters[:labels], parameters[labels:]
        scaled = logits * np.exp(log_scales) + biases
        if kind == "multi_class":
            terms = truth * log_softmax(scaled, axis=1)
        else:
            terms = log_expit(scaled * (2 * truth - 1))
        prior = _SCALE_PRIOR * log_scales @ log_scales + _BIAS_PRIOR * biases @ biases
        return float(prior - terms[known].sum())

    start = np.zeros(labels + (labels if kind == "multi_label" else 1))
    found = minimize(loss, start, method="L-BFGS-B", bounds=[(-20, 20)] * len(start)).x
    scales = np.broadcast_to(np.exp(found[labels:]), labels)
    return scales.round(6).tolist(), found[:labels].round(6).tolist()
