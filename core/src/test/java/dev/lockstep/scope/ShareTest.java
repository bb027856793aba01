package dev.lockstep.scope;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ShareTest {
  private static final List<String> NAMES =
      IntStream.range(0, 300).mapToObj(i -> "t_" + i).toList();

  @ParameterizedTest
  @CsvSource({"5%, 15", "0.01%, 1", "12.5 %, 38", "100%, 300"})
  void roundsUp(String word, int picked) {
    assertThat(Share.parse(word).orElseThrow().pick(NAMES)).hasSize(picked);
  }

  @ParameterizedTest
  @ValueSource(strings = {"0%", "100.01%", "-5%", "%", "5", "1e1%", "0.001%", "5%%"})
  void refusesWhatIsNoShare(String word) {
    assertThat(Share.parse(word)).isEmpty();
  }

  @Test
  void picksTheSameInAnyOrderAndALargerShareKeepsThem() {
    List<String> shuffled = new ArrayList<>(NAMES);
    Collections.shuffle(shuffled, new Random(1));
    List<String> few = new Share(100).pick(NAMES);
    assertThat(new Share(100).pick(shuffled)).isEqualTo(few).isNotEqualTo(NAMES.subList(0, 3));
    assertThat(new Share(2000).pick(shuffled)).containsAll(few);
  }

  @Test
  void spreadsOverTheNodesAndNeverTakesAQuotaBack() {
    Random random = new Random(2);
    for (int round = 0; round < 200; round++) {
      Map<String, Integer> tenants = new TreeMap<>();
      IntStream.rangeClosed(0, random.nextInt(8))
          .forEach(i -> tenants.put("n" + i, 1 + random.nextInt(400)));
      Share share = new Share(1 + random.nextInt(5000));
      int total = share.of(tenants.values().stream().mapToInt(count -> count).sum());
      Map<String, Integer> quotas = share.spread(tenants);
      Map<String, Integer> larger = new Share(2 * share.parts()).spread(tenants);
      assertThat(quotas).hasSize(Math.min(total, tenants.size()));
      assertThat(quotas.values().stream().mapToInt(count -> count).sum()).isEqualTo(total);
      quotas.forEach(
          (node, quota) ->
              assertThat(quota)
                  .isLessThanOrEqualTo(share.of(tenants.get(node)))
                  .isLessThanOrEqualTo(larger.get(node)));
    }
  }
}
