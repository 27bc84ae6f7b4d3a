"""Keeps one server busy with good requests, bad ones and disasters, and checks that it holds.

To add a kind of traffic, write an act and give it a row in cast.CAST.
"""
