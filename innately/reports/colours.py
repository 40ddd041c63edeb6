"""The colours of series: Okabe and Ito's, which stay apart for colour-blind readers, and two more."""

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#8c6d31")
