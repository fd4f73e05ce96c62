"""The recipe for ``accurate``: knowledge distillation from large teachers to a small student."""
