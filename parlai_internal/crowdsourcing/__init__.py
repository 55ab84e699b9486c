"""Human evaluation: studies, the worlds in which raters work, and the analysis of their ratings."""
