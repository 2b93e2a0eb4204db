from msgspec.structs import replace

from allotter.archive import Archive
from allotter.archive.formats import File, Head, Segment, digest, pack_decisions, seal
from allotter.archive.segments import file_name
from allotter.envelope import encode
from allotter_services.history import name_index

SEGMENTS = 256 + 16 + 2


def extended(archive, names, packed=b""):
    def write(ending, data):
        archive.store.write(name := file_name(number, ending), data)
        return File(name, len(data), digest(data))

    number = archive.count + 1
    decisions, index = write("decisions", packed), write("names", name_index.build(archive, names))
    segment = Segment(number, number, number, 0, number, "", 0, decisions, decisions, index, None, None)
    write("json", seal(segment))
    return Archive(replace(archive.head, last=segment))


def test_a_search_reads_few_pages_of_a_long_archive_and_misses_no_segment(tmp_path):
    archive = Archive(Head(f"memory://{tmp_path}", "pool"))
    for number in range(1, SEGMENTS + 1):
        names = {"host", f"pair-{number // 2}", *(f"job-{number}-{at}" for at in range(20))}
        archive = extended(archive, names | ({"rare"} if number % 90 == 1 else set()))
    reads, read = [], archive.store.read
    archive.store.read = lambda name, *part: (reads.append(name), read(name, *part))[1]

    assert name_index.segments_with(archive, "rare") == [1, 91, 181, 271]
    assert sum(name.endswith("names") for name in reads) == 4
    assert name_index.segments_with(archive, "pair-128") == [256, 257]
    assert name_index.segments_with(archive, "host") == list(range(1, SEGMENTS + 1))
    assert name_index.segments_with(archive, "nobody") == []


def test_a_damaged_index_is_made_again_from_its_decisions_when_it_is_merged(tmp_path):
    archive = Archive(Head(f"memory://{tmp_path}", "pool"))
    for number in range(1, 17):
        decision = {"type": "allotter.allocation.queued", "subject": f"job-{number}", "data": {}}
        archive = extended(archive, {decision["subject"]}, pack_decisions([encode(decision)]))
        if number == 3:
            archive.store.write(archive.segment(3).names.name, b"rot")

    assert [name_index.segments_with(archive, f"job-{number}") for number in (3, 4)] == [[3], [4]]
