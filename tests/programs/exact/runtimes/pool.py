"""Three tasks in a pool of each kind of process."""

import multiprocessing
import sys


def work(rounds):
    return sum(range(rounds))


if __name__ == "__main__":
    for method in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(method, pool.map(work, [int(sys.argv[1]) // 3] * 3))
