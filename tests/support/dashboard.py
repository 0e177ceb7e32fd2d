"""What the dashboard's tests do to a page."""

MARKUP = '<img src=x onerror=alert(1)> & "50%?#'


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_bytes()
