"""From label files, a frame or a store to a `Crowd`. `open_crowd` in crowd.py goes the whole way:

1. `pipelines.tables` reads a file as `Table`s of text cells, a chunk at a time.
2. `formats` finds the `Answers` in each, and `read` splits them by question.
3. files.py codes them as `CodedLabels`, with a `Part` for each shard. `frames` does so for a frame.
   With a cluster, spread.py has the Dask workers do steps 1 to 3 for portions of plain files.
   Both leave every kind of answer but a class to answers.py. storing.py writes and reads them as a store.
4. `experts` matches the expert labels to their tasks and classes.
5. crowd.py makes a `Shard` of each part, in this process or on Dask. Together they are the `Crowd`.
"""
