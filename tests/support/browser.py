"""Headless Firefox, which can reach no server."""

import os
from urllib.parse import urlsplit

from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.support import programs
from tests.support.server import closed_url

_PACKAGES = ("firefox", "geckodriver", "gtk3", "alsa-lib", "dbus", "xorg-libxtst")
"""conda-forge's Firefox does not name the libraries that it needs."""
_WATCH = """() => {
  window.trouble = [];
  addEventListener("error", (event) => trouble.push(event.message ?? event.target.outerHTML), true);
  addEventListener("securitypolicyviolation", (event) => trouble.push(event.blockedURI), true);
  for (const level of ["log", "warn", "error"])
    console[level] = (message) => trouble.push(String(message));
}"""


class Browser(webdriver.Firefox):
    def __init__(self, home, *, scripts=True, dark=False):
        firefox = programs.obtain(home, "firefox", *_PACKAGES)
        options = webdriver.FirefoxOptions()
        options.binary_location, options.enable_bidi = str(firefox.resolve()), True
        options.add_argument("--headless")
        nowhere = urlsplit(closed_url()).netloc
        options.proxy = webdriver.Proxy(
            {"proxyType": "manual", "httpProxy": nowhere, "sslProxy": nowhere}
        )
        options.set_preference("network.proxy.failover_direct", False)
        options.set_preference("network.proxy.allow_bypass", False)
        options.set_preference("javascript.enabled", scripts)
        options.set_preference("layout.css.prefers-color-scheme.content-override", 0 if dark else 1)
        env = {**os.environ, "LD_LIBRARY_PATH": str(firefox.parent.parent / "lib")}
        super().__init__(
            options, webdriver.FirefoxService(str(firefox.with_name("geckodriver")), env=env)
        )
        self.script.pin(_WATCH)

    def one(self, selector):
        (element,) = self.all(selector)
        return element

    def all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def labelled(self, label):
        (control,) = (each for each in self.all("input, select") if each.accessible_name == label)
        return control

    def visible(self, selector):
        """The text of the elements that can be seen."""
        return [
            each.get_property("textContent") for each in self.all(selector) if each.is_displayed()
        ]

    def styles(self, selector, name, pseudo=None):
        code = (
            "const [all, name, pseudo] = arguments; "
            "return all.map(e => getComputedStyle(e, pseudo)[name])"
        )
        return self.execute_script(code, self.all(selector), name, pseudo)

    def trouble(self):
        """What the page has logged or thrown, and every other file that it has asked for."""
        requests = "performance.getEntriesByType('resource').map(each => each.name)"
        return self.execute_script(f"return [...window.trouble, ...{requests}]")
