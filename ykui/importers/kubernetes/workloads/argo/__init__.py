"""Argo's workflows: the order of their steps, their variables and conditions, and the pods of a step."""
