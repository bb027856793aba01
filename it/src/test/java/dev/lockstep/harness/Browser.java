package dev.lockstep.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.StaleElementReferenceException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;

/** Headless Chromium. */
public final class Browser implements AutoCloseable {
  public final ChromeDriver driver;

  public Browser() {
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
    driver =
        new ChromeDriver(
            new ChromeDriverService.Builder()
                .usingDriverExecutable(Needs.onPath("chromedriver").toFile())
                .usingPort(Ports.free())
                .build(),
            options);
  }

  public WebElement find(String selector) {
    return Wait.until()
        .until(() -> driver.findElements(By.cssSelector(selector)), found -> !found.isEmpty())
        .get(0);
  }

  /** Waits until what the selector finds, all together, shows these texts. */
  public void awaitText(String selector, String... texts) {
    Wait.untilAsserted(
        () ->
            assertThat(
                    (String)
                        driver.executeScript(
                            "return [...document.querySelectorAll(arguments[0])].map(node => node.innerText).join('\\n')",
                            selector))
                .contains(texts));
  }

  /** Clicks the link or button with this text, which a live update may replace meanwhile. */
  public void click(String text) {
    Wait.until()
        .ignoreExceptionsInstanceOf(StaleElementReferenceException.class)
        .until(
            () -> {
              Optional<WebElement> found =
                  driver.findElements(By.cssSelector("a, button")).stream()
                      .filter(element -> element.getText().equals(text))
                      .findFirst();
              found.ifPresent(WebElement::click);
              return found.isPresent();
            });
  }

  /** Into {@code target/screenshots}, for a person to look at. */
  public void photograph(String name) {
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
