from tests.rules.diagrams import PAGE, TABLES, redrawn


def test_the_diagrams_are_those_of_the_tables():
    page = PAGE.read_text()
    assert page.count("stateDiagram") == len(TABLES)
    assert page == redrawn(page), "run `make docs`"
