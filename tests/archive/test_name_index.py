from msgspec.structs import replace

from allotter.archive import Archive
from allotter.archive.formats import File, Head, Segment, digest, seal
from allotter.archive.segments import file_name
from allotter_services.history import name_index

SEGMENTS = 256 + 16 + 2


def test_a_search_reads_few_pages_of_a_long_archive_and_misses_no_segment(tmp_path):
    archive = Archive(Head(f"memory://{tmp_path}", "pool"))
    for number in range(1, SEGMENTS + 1):
        names = {"host", f"pair-{number // 2}", *(f"job-{number}-{at}" for at in range(20))}
        index = name_index.build(archive, names | ({"rare"} if number % 90 == 1 else set()))
        file = File(file_name(number, "names"), len(index), digest(index))
        segment = Segment(number, number, number, 0, number, "", 0, file, file, file, None, None)
        archive.store.write(file.name, index)
        archive.store.write(file_name(number, "json"), seal(segment))
        archive = Archive(replace(archive.head, last=segment))
    reads, read = [], archive.store.read
    archive.store.read = lambda name, *part: (reads.append(name), read(name, *part))[1]

    assert name_index.segments_with(archive, "rare") == [1, 91, 181, 271]
    assert sum(name.endswith("names") for name in reads) == 4
    assert name_index.segments_with(archive, "pair-128") == [256, 257]
    assert name_index.segments_with(archive, "host") == list(range(1, SEGMENTS + 1))
    assert name_index.segments_with(archive, "nobody") == []
