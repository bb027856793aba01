package dev.lockstep.harness;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.openqa.selenium.Alert;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.NoAlertPresentException;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.StaleElementReferenceException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.firefox.FirefoxDriver;
import org.openqa.selenium.firefox.FirefoxOptions;
import org.openqa.selenium.firefox.GeckoDriverService;
import org.openqa.selenium.interactions.Actions;
import org.openqa.selenium.remote.RemoteWebDriver;

/**
 * A headless browser: Chromium, or Firefox with {@code -Dlockstep.browser=firefox}. It trusts any
 * certificate.
 */
public final class Browser implements AutoCloseable {
  private static final String AXE =
      """
      const done = arguments[0];
      const run = async theme => {
        document.documentElement.dataset.theme = theme;
        return (await axe.run()).violations.flatMap(rule => rule.nodes.map(node => `${theme}: ${rule.id}: ${node.html}: ${node.failureSummary}`));
      };
      const before = document.documentElement.dataset.theme;
      run('dark').then(async dark => [...dark, ...await run('light')]).then(done, error => done([String(error)]))
        .finally(() => { document.documentElement.dataset.theme = before; });
      """;

  private static final String SPILLING_LABELS =
      """
      return [...document.querySelectorAll('td')]
        .filter(cell => cell.offsetParent && Number.parseFloat(getComputedStyle(cell, '::before').height) > cell.offsetHeight)
        .map(cell => cell.dataset.label);
      """;

  public final RemoteWebDriver driver;

  public Browser() {
    this(System.getProperty("lockstep.browser", "chromium"));
  }

  public Browser(String name) {
    driver = name.equals("firefox") ? firefox() : chromium();
  }

  private static RemoteWebDriver firefox() {
    // Where conda-forge has installed it, the program on the PATH is a script.
    Path program = Needs.onPath("firefox");
    Path inside = program.resolveSibling("FirefoxApp/firefox");
    FirefoxOptions options =
        new FirefoxOptions()
            .setBinary(Files.exists(inside) ? inside : program)
            .addArguments("--headless", "--width=1280", "--height=1080");
    options.setAcceptInsecureCerts(true);
    return new FirefoxDriver(
        new GeckoDriverService.Builder()
            .usingDriverExecutable(Needs.onPath("geckodriver").toFile())
            .usingPort(Ports.free())
            .build(),
        options);
  }

  private static RemoteWebDriver chromium() {
    ChromeOptions options = new ChromeOptions().setBinary(Needs.onPath("chromium").toFile());
    options.addArguments(
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-dev-shm-usage",
        "--window-size=1280,1080");
    if (System.getProperty("user.name").equals("root")) {
      options.addArguments("--no-sandbox");
    }
    options.setAcceptInsecureCerts(true);
    return new ChromeDriver(
        new ChromeDriverService.Builder()
            .usingDriverExecutable(Needs.onPath("chromedriver").toFile())
            .usingPort(Ports.free())
            .build(),
        options);
  }

  /** Loads a page anew, also if only the part after the # differs. */
  public void open(String url) {
    driver.get("about:blank");
    driver.get(url);
  }

  public String text(String selector) {
    return (String)
        driver.executeScript(
            "return [...document.querySelectorAll(arguments[0])].map(node => node.innerText).join('\\n')",
            selector);
  }

  public String value(String selector) {
    return find(selector).getDomProperty("value");
  }

  /** As pasting would. */
  public void paste(String selector, String text) {
    driver.executeScript(
        "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input', {bubbles: true}))",
        find(selector),
        text);
  }

  /** Says yes to the page's question, and returns it. */
  public String confirm() {
    Alert question =
        Wait.until()
            .ignoreExceptionsInstanceOf(NoAlertPresentException.class)
            .until(() -> driver.switchTo().alert(), Objects::nonNull);
    String text = question.getText();
    question.accept();
    return text;
  }

  /** Whether its middle is on the screen, with nothing over it. */
  public boolean isInView(String selector) {
    return (Boolean)
        driver.executeScript(
            "const box = arguments[0].getBoundingClientRect(); return arguments[0].contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))",
            find(selector));
  }

  /** Presses Tab until the element with this text or id has the focus. */
  public void tabTo(String name) {
    // Firefox does not come back to the page once Tab has left it.
    Wait.until(
        name + " is there",
        () ->
            !driver.findElements(By.id(name)).isEmpty()
                || text("main a, main button").lines().anyMatch(name::equals));
    Wait.until(
        name + " has the focus",
        () -> {
          press(Keys.TAB);
          return (Boolean)
              driver.executeScript(
                  "const node = document.activeElement; return [node.id, node.innerText].includes(arguments[0])",
                  name);
        });
  }

  public void press(CharSequence... keys) {
    new Actions(driver).sendKeys(keys).perform();
  }

  public WebElement find(String selector) {
    return Wait.until()
        .until(() -> driver.findElements(By.cssSelector(selector)), found -> !found.isEmpty())
        .get(0);
  }

  /** Waits until what the selector finds, all together, shows these texts. */
  public void awaitText(String selector, String... texts) {
    Wait.untilAsserted(() -> assertThat(text(selector)).contains(texts));
  }

  /** Clicks the link or button with this text, which a live update may replace meanwhile. */
  public void click(String text) {
    Wait.until()
        .ignoreExceptionsInstanceOf(StaleElementReferenceException.class)
        .until(
            () -> {
              Optional<WebElement> found =
                  driver.findElements(By.cssSelector("a, button, summary")).stream()
                      .filter(element -> element.getText().equals(text))
                      .findFirst();
              found.ifPresent(WebElement::click);
              return found.isPresent();
            });
  }

  /**
   * The page must pass axe in both themes, and fit the window's width. Its picture goes into {@code
   * target/screenshots}, for a person to look at.
   */
  public void inspect(String name) {
    photograph(name);
    Path axe =
        Path.of(
            requireNonNullElse(System.getenv("NODE_PATH"), "/nonexistent"), "axe-core/axe.min.js");
    Needs.that(Files.exists(axe), "the npm package axe-core on NODE_PATH");
    assertThat(
            (List<?>)
                driver.executeAsyncScript(Unchecked.get(() -> Files.readString(axe)) + ";\n" + AXE))
        .isEmpty();
    assertThat(
            driver.executeScript(
                "return document.documentElement.scrollWidth <= document.documentElement.clientWidth"))
        .as("the page fits its window")
        .isEqualTo(true);
    assertThat((List<?>) driver.executeScript(SPILLING_LABELS))
        .as("labels that reach into the next cell")
        .isEmpty();
  }

  private void photograph(String name) {
    Unchecked.run(
        () ->
            Files.write(
                Files.createDirectories(Path.of("target/screenshots")).resolve(name + ".png"),
                driver.getScreenshotAs(OutputType.BYTES)));
  }

  @Override
  public void close() {
    driver.quit();
  }
}
