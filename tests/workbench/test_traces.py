from yksched import Decision, Op, read_trace, write_trace

END = Decision(None, Op.END, running=0, pending=0)


def test_the_header_names_a_policy_only_if_there_is_one(tmp_path):
    path = tmp_path / "a.jsonl"
    write_trace(path, [END])
    assert path.read_text().startswith('{"trace":1,"recorded_by":"ykui"}\n')
    write_trace(path, [END], release="1.9", policy="mine.py")
    assert (read_trace(path).release, read_trace(path).policy) == ("1.9", "mine.py")
