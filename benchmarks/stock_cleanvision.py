"""Finds the copies in a folder of pictures with CleanVision, and writes their sets as JSON.

usage: python stock_cleanvision.py FOLDER OUT.json, in an environment that has cleanvision
"""

import json
import sys
from pathlib import Path

from cleanvision import Imagelab

if __name__ == "__main__":
    kinds = ("near_duplicates", "exact_duplicates")
    lab = Imagelab(data_path=sys.argv[1])
    lab.find_issues({kind: {} for kind in kinds}, verbose=False)
    sets = [[Path(path).name for path in each] for kind in kinds for each in lab.info[kind]["sets"]]
    Path(sys.argv[2]).write_text(json.dumps(sets))
