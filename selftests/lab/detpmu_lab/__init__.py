# SPDX-License-Identifier: GPL-2.0
"""Emulated machines with a PMU. See Documentation/lab.md."""
from pathlib import Path

LAB = Path(__file__).resolve().parent.parent
CHECKOUT = LAB.parent.parent
