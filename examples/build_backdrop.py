"""Builds models/backdrop/, a matte for an object on a plain backdrop. Nothing in it is trained.

The graph fits a smooth surface to the colours along the border of the photo, which follows uneven
light and vignetting, and calls a pixel opaque when it is far from that surface.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from numpy.typing import NDArray

SIZE = 512  # pixels along a side of the input
CELLS = 32  # cells along a side of the coarse grid on which the backdrop is fitted
BORDER = 2  # cells from each edge that are taken to be mostly backdrop
CELL = SIZE // CELLS

# Distances are Euclidean, in RGB from 0 to 1.
OUTLIER = 0.12  # a border cell this far from the fit belongs to the object
CLEAR = 0.10  # a pixel this near the backdrop is transparent
OPAQUE = 0.20  # a pixel this far from it is opaque

GRAPH = f"""
<ir_version: 8, opset_import: ["" : 17, "local" : 1]>
backdrop (float[1, 3, {SIZE}, {SIZE}] image) => (float[1, 1, {SIZE}, {SIZE}] alpha)
{{
    grid = AveragePool<kernel_shape = [{CELL}, {CELL}], strides = [{CELL}, {CELL}]>(image)
    cells = Flatten<axis = 2>(grid)
    border = Gather<axis = 1>(cells, border_cells)

    # The median is a first guess that an object touching the border does not sway.
    upper_half, unused = TopK(border, half_border)
    fit0 = ReduceMin<axes = [1]>(upper_half)
    terms1, fit1 = local.Refit(border, fit0, outlier, solver, border_basis)
    terms2, fit2 = local.Refit(border, fit1, outlier, solver, border_basis)
    terms3, fit3 = local.Refit(border, fit2, outlier, solver, border_basis)
    terms4, fit4 = local.Refit(border, fit3, outlier, solver, border_basis)
    terms5, fit5 = local.Refit(border, fit4, outlier, solver, border_basis)

    surface = MatMul(terms5, basis)
    coarse = Reshape(surface, grid_shape)
    backdrop = Resize<mode = "linear">(coarse, , , image_shape)

    denoised = local.Blur(image)
    difference = Sub(denoised, backdrop)
    distance = ReduceL2<axes = [1]>(difference)
    hard = HardSigmoid<alpha = {1 / (OPAQUE - CLEAR)}, beta = {-CLEAR / (OPAQUE - CLEAR)}>(distance)

    # Eroding removes specks, and the rim of backdrop that the first blur added to the object.
    eroded = local.Erode(hard)
    alpha = local.Blur(eroded)
}}

# One least-squares step, with the previous fit standing in for the cells that are far from it.
<domain: "local", opset_import: ["" : 17]>
Refit (border, previous, outlier, solver, border_basis) => (terms, fit)
{{
    residual = Sub(border, previous)
    distance = ReduceL2<axes = [0]>(residual)
    is_object = Greater(distance, outlier)
    cleaned = Where(is_object, previous, border)
    terms = MatMul(cleaned, solver)
    fit = MatMul(terms, border_basis)
}}

<domain: "local", opset_import: ["" : 17]>
Blur (x) => (y)
{{
    y = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)
}}

<domain: "local", opset_import: ["" : 17]>
Erode (x) => (y)
{{
    negated = Neg(x)
    highest = MaxPool<kernel_shape = [5, 5], pads = [2, 2, 2, 2]>(negated)
    y = Neg(highest)
}}
"""


def constants() -> dict[str, NDArray[Any]]:
    row, column = np.divmod(np.arange(CELLS * CELLS), CELLS)
    from_edge = np.min([row, column, CELLS - 1 - row, CELLS - 1 - column], axis=0)
    border_cells = np.flatnonzero(from_edge < BORDER)

    x, y = (column + 0.5) / CELLS * 2 - 1, (row + 0.5) / CELLS * 2 - 1
    basis = np.array([np.ones_like(x), x, y, x * x, x * y, y * y], np.float32)
    return {
        "border_cells": border_cells,
        "half_border": np.array([len(border_cells) // 2]),
        "outlier": np.array(OUTLIER, np.float32),
        "basis": basis,
        "border_basis": basis[:, border_cells],
        "solver": np.linalg.pinv(basis[:, border_cells]),
        "grid_shape": np.array([1, 3, CELLS, CELLS]),
        "image_shape": np.array([1, 3, SIZE, SIZE]),
    }


def main() -> None:
    model = onnx.parser.parse_model(GRAPH)
    for name, values in constants().items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    model = onnx.inliner.inline_local_functions(model)
    onnx.checker.check_model(model, full_check=True)

    folder = Path(__file__).parent / "models" / "backdrop"
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")


if __name__ == "__main__":
    main()
