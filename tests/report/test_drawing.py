import os

from fitline.report import drawing


def test_drawing_does_not_wait_for_a_fork_that_holds_the_pipe():
    drawing.warm_up()
    held = os.dup(drawing._waiting[-1].stdin.fileno())
    try:
        (picture,) = drawing.draw([{"data": {"values": [{}]}, "mark": "point"}])
    finally:
        os.close(held)
    assert picture.startswith("<svg")
