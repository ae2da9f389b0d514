def test_a_command_after_two_dashes_is_run(grillo):
    assert grillo.command("--", "resume").out == "Scheduled runs are on.\n"
