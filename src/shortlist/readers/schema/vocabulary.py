"""Words in a column's name that hint at what it holds, for `name_has`."""

QUANTITY = (
    "price prices cost costs fee fees fare rent premium salary wage income pay amount budget tax discount rate "
    "gain loss preis prix precio distance km miles weight mileage area probability time wait waiting headway "
    "duration delay age year years month months week weeks day days night nights hour hours minute minutes "
    "msrp apr interest charge kosten miete rabatt lohn prezzo prijs capacity volume speed range power hp "
    "number num count quantity changes stops transfers bedrooms bathrooms rooms seats doors stars children warranty "
    "risk effort magnitude chance odds prob percent offer stake reward payoff bonus dose battery "
    "passengers persons guests bags items units servings visits trips"
)
SCALE = "rating quality comfort safety reliability efficiency grade tier severity difficulty size"
KIND = "brand make maker manufacturer colour color type style flavour flavor supplier provider vendor marke code"
POSITION = (
    "left right middle centre center top bottom upper lower first second third one two three links rechts "
    "alt alternative opt option concept profile product choice card"
)
AVAILABLE = "av avail available availability"
OCCASION = "round wave session phase repeat repetition replicate replication rep retest occasion visit"
COUNTER = f"order position pos row index idx sequence seq trial page step {OCCASION}"
