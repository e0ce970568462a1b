"""What is saved, written out apart from the live objects.

A record is plain data: dicts, lists, JSON's values and arrays. Loading puts a file's arrays in
their places (`members`), brings the record up to today's format (`migration`), validates it
(`description`), and only then builds a model (`facts`) and its learner (`methods`).

A description uses no constant of a learner, so retuning one cannot make a file look damaged.
"""
