# Well-known accounts of governments and their officials on X, Telegram and Bluesky, by country.
# This was written from a language model's knowledge, and was not checked against the platforms.
# Those who have served both a member state and the EU, such as Kaja Kallas, are left out.
China: >
  MFA_China SpokespersonCHN zlj517 ChineseEmbinUS ChineseEmbinUK ChinaEUMission Chinamission2un
  ChinaMissionGva AmbLiuXiaoMing AmbCuiTiankai AmbQinGang AmbXieFeng AmbZhengZeguang ChinaAmbUN
  AmbassadeChine SpoxCHN_LinJian SpoxCHN_MaoNing SpoxCHNinUS ChinaSpox_India zhang_heqing
  WangLutongMFA xuejianosaka chinascio
Russia: >
  mfa_russia MID_RF mae_rusia KremlinRussia KremlinRussia_E GovernmentRF Pravitelstvo_RF mod_russia
  MedvedevRussia MedvedevRussiaE RussianEmbassy RusEmbUSA RussiaUN Dpol_un Amb_Ulyanov RF_OSCE
  mission_russian mission_rf RusMission_EU EmbassyofRussia AmbRusFrance RusBotschaft state_duma
  Russia MFARussia MID_Russia MariaVladimirovnaZakharova medvedev_telegram news_kremlin
  news_kremlin_eng mod_russia_en vv_volodin government_rus
European Union: >
  EU_Commission EUCouncil EUCouncilPress eucopresident EP_President Europarl_EN eu_eeas eu_echo
  eu_near EU_Partnerships ComisionEuropea UEFrance vonderleyen JosepBorrellF FedericaMog JunckerEU
  JMDBarroso VDombrovskis MarosSefcovic vestager TimmermansEU VeraJourova YlvaJohansson
  ThierryBreton OliverVarhelyi JanezLenarcic JuttaUrpilainen MargSchinas dubravkasuica KadriSimson
  SKyriakidesEU RobertaMetsola ExtSpoxEU MamerEric EUvsDisinfo EUatUN EUintheUS EUDelegationUA
  ec.europa.eu vonderleyen.ec.europa.eu europarl.europa.eu consilium.europa.eu
United States: >
  POTUS POTUS44 POTUS45 POTUS46Archive VP WhiteHouse WhiteHouse45 ObamaWhiteHouse PressSec
  realDonaldTrump JoeBiden BarackObama KamalaHarris JDVance Mike_Pence StateDept StateDeptSpox
  SecBlinken SecPompeo SecRubio JohnKerry DeputySecState UnderSecStateP JakeSullivan46 WHNSC SecDef
  DeptofDefense PentagonPresSec USTreasury SecYellen USAID PowerUSAID USUN USAmbUN USNATO usosce
  USEmbassyKyiv USEmbRu USAenEspanol USApoRusski
Ukraine: >
  Ukraine ZelenskyyUa APUkraine MFA_Ukraine DmytroKuleba andrii_sybiha DefenceU oleksiireznikov
  rustem_umerov GeneralStaffUA Denys_Shmyhal AndriyYermak Podolyak_M FedorovMykhailo StefanishynaO
  SergiyKyslytsya UKRinUN OMarkarova MelnykAndrij Makeiev OlegNikolenko_ EmineDzheppar otkachenkoua
  r_stefanchuk ua_parliament Gerashchenko_en ZelenskaUA poroshenko V_Zelenskiy_official ermaka2022
United Kingdom: >
  10DowningStreet FCDOGovUK DefenceHQ BorisJohnson trussliz RishiSunak Keir_Starmer theresa_may
  David_Cameron DavidLammy JamesCleverly DominicRaab UKUN_NewYork
France: EmmanuelMacron Elysee francediplo francediplo_EN JY_LeDrian jnbarrot fhollande
Germany: >
  Bundeskanzler OlafScholz _FriedrichMerz RegSprecher AuswaertigesAmt GermanyDiplo ABaerbock
  HeikoMaas
Italy: GiorgiaMeloni Palazzo_Chigi ItalyMFA Antonio_Tajani GiuseppeConteIT Quirinale
Spain: sanchezcastejon desdelamoncloa MAECgob SpainMFA jmalbares marianorajoy
Netherlands: MinPres DutchMFA
Belgium: alexanderdecroo BelgiumMFA
Ireland: MichealMartinTD LeoVaradkar SimonHarrisTD simoncoveney dfatirl
Austria: sebastiankurz karlnehammer vanderbellen MFA_Austria
Poland: AndrzejDuda MorawieckiM sikorskiradek RauZbigniew PolandMFA MSZ_RP PremierRP
Czechia: P_Fiala prezidentpavel JanLipavsky CzechMFA
Slovakia: ZuzanaCaputova SlovakiaMFA
Hungary: PM_ViktorOrban zoltanspox
Romania: KlausIohannis MAERomania
Greece: kmitsotakis PrimeministerGR NikosDendias GreeceMFA
Sweden: SwedishPM SweMFA AnnLinde TobiasBillstrom
Finland: MarinSanna niinisto alexstubb Ulkoministerio elinavaltonen
Denmark: Statsmin DanishMFA larsloekke
Norway: jonasgahrstore NorwayMFA
Estonia: MFAestonia AlarKaris UrmasReinsalu Tsahkna
Latvia: edgarsrinkevics Latvian_MFA krisjaniskarins
Lithuania: GitanasNauseda GLandsbergis IngridaSimonyte LithuaniaMFA
Moldova: sandumaiamd nicupopescu MoldovaMFA
Georgia: Zourabichvili_S MFAgovge
Belarus: BelarusMFA pul_1
Serbia: avucic
Armenia: NikolPashinyan MFAofArmenia
Azerbaijan: presidentaz AzerbaijanMFA
Kazakhstan: TokayevKZ MFA_KZ
Türkiye: RTErdogan trpresidency MFATurkiye MevlutCavusoglu HakanFidan
Israel: netanyahu IsraeliPM Israel IsraelMFA IDF Isaac_Herzog yairlapid naftalibennett
Iran: khamenei_ir JZarif araghchi Amirabdolahian IRIMFA_EN HassanRouhani drpezeshkian
Saudi Arabia: KingSalman KSAmofaEN KSAMOFA FaisalbinFarhan
United Arab Emirates: MohamedBinZayed HHShkMohd ABZayed
Qatar: TamimBinHamad MofaQatar_EN
Jordan: KingAbdullahII AymanHsafadi
Egypt: AlsisiOfficial MfaEgypt
India: narendramodi PMOIndia DrSJaishankar MEAIndia IndianDiplomacy rashtrapatibhvn
Pakistan: ImranKhanPTI CMShehbaz ForeignOfficePk BBhuttoZardari PakPMO
Japan: kishida230 AbeShinzo JPN_PMO kantei MofaJapan_en MofaJapan_jp
South Korea: moonriver365 Jaemyung_Lee MOFAkr_eng
Taiwan: iingwen ChingteLai MOFA_Taiwan bikhim
Indonesia: jokowi prabowo Kemlu_RI Menlu_RI
Malaysia: anwaribrahim
Singapore: leehsienloong LawrenceWongST VivianBala MFAsg
Philippines: bongbongmarcos DFAPHL teddyboylocsin
Australia: AlboMP ScottMorrisonMP SenatorWong MarisePayne dfat
New Zealand: jacindaardern chrisluxonmp MFATNZ
Canada: JustinTrudeau CanadianPM MarkJCarney stephenharper melaniejoly cafreeland CanadaFP
Mexico: lopezobrador_ Claudiashein SRE_mx m_ebrard GobiernoMX
Cuba: DiazCanelB BrunoRguezP CubaMINREX
Venezuela: NicolasMaduro jaarreaza yvangil CancilleriaVE
Colombia: petrogustavo IvanDuque CancilleriaCol
El Salvador: nayibbukele
Ecuador: LassoGuillermo DanielNoboaOk
Bolivia: LuchoXBolivia evoespueblo
Chile: GabrielBoric sebastianpinera
Argentina: JMilei alferdez mauriciomacri CancilleriaARG
Brazil: LulaOficial jairbolsonaro ItamaratyGovBr
South Africa: CyrilRamaphosa PresidencyZA DIRCO_ZA
Nigeria: MBuhari officialABAT NGRPresident
Ghana: NAkufoAddo JDMahama
Kenya: WilliamsRuto StateHouseKenya
Uganda: KagutaMuseveni
Tanzania: SuluhuSamia
Rwanda: PaulKagame
Ethiopia: AbiyAhmedAli mfaethiopia
Zimbabwe: edmnangagwa
