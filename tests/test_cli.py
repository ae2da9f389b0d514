def test_a_command_after_two_dashes_is_run(grillo):
    assert grillo.command("--", "resume").out == "Scheduled runs are on.\n"


def test_once_without_the_sample_is_a_bad_option(grillo):
    ran = grillo.command("up", "--once")
    assert ran.code == 2 and "--once needs --sample" in ran.err
