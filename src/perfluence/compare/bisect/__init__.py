"""Which commit brought a regression?"""
