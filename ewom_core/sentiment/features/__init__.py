"""Supervised feature engineering and DAN2 (Zimbra, Ghiassi and Lee, 2016)."""
