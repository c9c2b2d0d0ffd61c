# SPDX-License-Identifier: GPL-2.0
"""Tests of the lab itself. None of them builds or trusts detpmu."""
from pathlib import Path

GUEST = Path(__file__).resolve().parent / "guest"
