# Names for one thing. A synonym of the source's word is no error; among candidates, `term` wins.
policy:
  referee:
    glossary:
      - {term: myocardial infarction, synonyms: [heart attack]}
      - {term: 子痫前期, synonyms: [先兆子痫]}
