package dev.lockstep.history;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.schemas.Inspected;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ComparisonTest {
  /** A schema is its digest, its portable digest, and the same two of its tenants. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      # node  | member  | one major | alike
      d,p,,   | d,p,,   | true      | true
      d,p,,   | x,p,,   | true      | false
      d,p,,   | x,p,,   | false     | true
      d,p,,   | d,x,,   | false     | false
      d,p,,   | d,p,t,u | true      | true
      d,p,t,u | d,p,,   | true      | false
      d,p,t,u | d,p,x,u | true      | false
      d,p,t,u | d,p,x,u | false     | true
      d,p,t,u | d,p,t,x | false     | false
      """)
  void countsTenantsIfTheNodeHasAnyAndOnlyWhatIsPortableAcrossVersions(
      String node, String member, boolean oneMajor, boolean alike) {
    assertThat(Comparison.areAlike(schema(node), schema(member), oneMajor)).isEqualTo(alike);
  }

  private static Inspected schema(String digests) {
    String[] parts = digests.split(",", -1);
    return new Inspected(0L, parts[0], parts[1], null, parts[2], parts[3]);
  }
}
