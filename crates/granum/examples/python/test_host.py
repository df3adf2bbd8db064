"""Tests the extension on NumPy arrays."""

import gc
import unittest

import granum_example
import numpy as np


class Host(unittest.TestCase):
    def test_an_array_is_changed_in_place(self) -> None:
        for order in ("C", "F"):
            a = np.array([[0.0, 2.0, 4.0], [6.0, 8.0, 10.0]], order=order)
            self.assertEqual(granum_example.relax(a, 4.0, 0.5), a.ctypes.data)
            self.assertEqual(a.tolist(), [[2, 3, 4], [5, 6, 7]])

    def test_a_slice_leaves_the_rest(self) -> None:
        a = np.zeros((2, 4))
        granum_example.relax(a[1:, 1::2], 4.0, 0.5)
        self.assertEqual(a.tolist(), [[0, 0, 0, 0], [0, 2, 0, 2]])

    def test_what_does_not_suit_is_named(self) -> None:
        frozen = np.zeros((2, 2))
        frozen.flags.writeable = False
        for array, message in [
            (frozen, "read-only"),
            (np.zeros((2, 2), np.float32), "of float32, but must be of float64"),
            (np.zeros(2), "of rank 1, but must be of rank 2"),
            (np.zeros((2, 2))[::-1], "negative strides"),
        ]:
            with self.assertRaisesRegex(ValueError, message):
                granum_example.relax(array, 1.0, 1.0)

    def test_a_view_outlives_its_handle_and_comes_back(self) -> None:
        tensor = granum_example.squares(4)
        x, address = np.from_dlpack(tensor), tensor.address
        del tensor
        gc.collect()
        self.assertEqual((x.ctypes.data, x.tolist()), (address, [0, 1, 4, 9]))
        granum_example.relax(x.reshape(2, 2), 1.0, 0.5)
        self.assertEqual(x.tolist(), [0.5, 1, 2.5, 5])
