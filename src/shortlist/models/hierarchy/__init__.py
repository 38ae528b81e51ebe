"""The hierarchical model behind hb-additive, hb-logit, hb-doc and hb-screened.

A profile's utility is the sum of a person's partworths, less a penalty if it fails their screen.
Answers are logit in those utilities. Each named model switches some of these parts off.
"""
