"""The sections of the analysis report. Each appears only if the fit has something to put in it."""
