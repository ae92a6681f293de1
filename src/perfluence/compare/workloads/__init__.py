"""Which workloads behave alike, and which few reveal most changes?"""
