"""Tests the extension on PyTorch and CuPy tensors. Needs a GPU and the feature cuda."""

import gc
import unittest

import cupy  # type: ignore[import-not-found]
import granum_example
import torch  # type: ignore[import-not-found]

# Enough clock cycles to keep a stream busy until long after the extension is called.
DELAY = 400_000_000


class Cuda(unittest.TestCase):
    def test_a_strided_torch_tensor_on_a_busy_stream_is_changed_in_place(self) -> None:
        # The first iteration compiles the kernel, which takes longer than the delay.
        for _ in range(2):
            with torch.cuda.stream(torch.cuda.Stream()):
                whole = torch.zeros(300, 400, dtype=torch.float64, device="cuda")
                torch.cuda._sleep(DELAY)
                whole += 2
                part = whole[1:, ::2].T
                self.assertFalse(part.is_contiguous())
                self.assertEqual(granum_example.relax(part, 6.0, 0.5), part.data_ptr())
                self.assertTrue((part == 4).all())
                self.assertEqual(whole.sum().item(), 2 * 300 * 400 + 2 * 299 * 200)

    def test_a_cupy_array_on_a_busy_stream_is_changed_in_place(self) -> None:
        for _ in range(2):
            with cupy.cuda.Stream(non_blocking=True):
                ones = cupy.ones((4096, 4096))
                a = (ones @ ones) @ ones
                self.assertEqual(granum_example.relax(a, 0.0, 0.5), a.data.ptr)
                self.assertTrue((a == 4096**2 / 2).all())

    def test_a_view_outlives_its_handle_in_torch_and_comes_back(self) -> None:
        length = 1 << 26
        for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
            with torch.cuda.stream(stream):
                tensor = granum_example.squares(length, "cuda")
                x, address = torch.from_dlpack(tensor), tensor.address
                last = x[-1].item()
                del tensor
                gc.collect()
                self.assertNotEqual(
                    granum_example.squares(length, "cuda").address, address
                )
                self.assertEqual((x.data_ptr(), last), (address, (length - 1) ** 2))
                granum_example.relax(x[:4].view(2, 2), 1.0, 0.5)
                self.assertEqual(x[:5].tolist(), [0.5, 1, 2.5, 5, 16])
